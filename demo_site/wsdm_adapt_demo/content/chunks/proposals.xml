<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Open subjects for next year's master's theses.</summary>
  <heading>Open subjects</heading>
  <para>Each proposal can be bent towards your interests. Write to the supervisor with a few lines
    on why it appeals to you and which courses you have taken.</para>
  <entry note="Supervisor: Ines Calloway">
    <title>Why am I seeing this link?</title>
    <para>Generate short, truthful explanations for recommended pages, and measure whether visitors
      follow explained links more often.</para>
  </entry>
  <entry note="Supervisor: Marit Oyelaran">
    <title>Navigation that is heard</title>
    <para>Menus are designed for the eye. Work with screen reader users to find which navigation
      structures are quickest by ear.</para>
  </entry>
  <entry note="Supervisor: Jun Takeda">
    <title>Recovering audiences from a log</title>
    <para>Cluster anonymous sessions and compare the groups that emerge with the audience classes
      that the designer had in mind.</para>
  </entry>
  <entry note="Supervisor: Tomas Verhulst">
    <title>Repairing a knowledge graph</title>
    <para>Use ontology constraints to find contradictions in museum records, and propose repairs
      that a curator can accept at a glance.</para>
  </entry>
  <entry note="Supervisor: Ines Calloway">
    <title>The cold start of a new page</title>
    <para>A page that nobody has visited is never recommended. Find out how far its words alone can
      carry it.</para>
  </entry>
</chunk>
