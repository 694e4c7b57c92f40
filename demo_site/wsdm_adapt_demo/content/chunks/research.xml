<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Our topics, funded projects and publications.</summary>
  <heading>Research at WISE</heading>
  <para>We do engineering research: we propose a method, build the tool that it needs and evaluate
    both in the field. Our partners are libraries, museums and public services, whose sites are
    large, old and relied upon.</para>
  <para>Each result comes with the software and the anonymous data needed to reproduce it. If you
    cannot reproduce one of our papers, we want to hear about it.</para>
</chunk>
