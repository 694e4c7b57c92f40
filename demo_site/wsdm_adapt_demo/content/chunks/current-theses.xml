<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Who is writing a thesis this year, and on what.</summary>
  <heading>In progress this year</heading>
  <para>These students share room 4.02 and present their progress at the Friday seminar. They are
    glad to tell you what the year is really like.</para>
  <entry note="Supervisor: Ines Calloway">
    <title>Lotte Abara</title>
    <para>Lotte studies what the Back button reveals. Her thesis treats a quick return as a vote
      against the link that was followed.</para>
  </entry>
  <entry note="Supervisor: Tomas Verhulst">
    <title>Mateo Brandt</title>
    <para>Mateo is translating plain questions about paintings into queries on a knowledge graph,
      and testing them with museum guides.</para>
  </entry>
  <entry note="Supervisor: Marit Oyelaran">
    <title>Yasmin Okoro</title>
    <para>Yasmin is writing a tool that warns a designer when a task needs more clicks than the
      navigation model promised.</para>
  </entry>
  <entry note="Supervisor: Jun Takeda">
    <title>Felix Marchetti</title>
    <para>Felix measures how much accuracy a recommender loses when it may keep only daily
      totals.</para>
  </entry>
</chunk>
