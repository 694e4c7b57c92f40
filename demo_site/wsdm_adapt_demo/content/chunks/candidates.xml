<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <heading>Doctoral candidates</heading>
  <person>
    <name>Noor Haddad</name>
    <role>Third year</role>
    <para>Studies how much a menu may change before its visitors stop trusting it.</para>
    <email>noor.haddad@wise.example</email>
    <office>4.05</office>
  </person>
  <person>
    <name>Pavel Lindqvist</name>
    <role>Second year</role>
    <para>Links museum catalogues that describe the same objects in different words.</para>
    <email>pavel.lindqvist@wise.example</email>
    <office>4.05</office>
  </person>
  <person>
    <name>Amara Sesay</name>
    <role>First year</role>
    <para>Designs navigation for people who listen to the web through a screen reader.</para>
    <email>amara.sesay@wise.example</email>
    <office>4.03</office>
  </person>
</chunk>
