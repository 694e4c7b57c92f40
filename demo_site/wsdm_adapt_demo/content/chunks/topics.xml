<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>The four questions that our research keeps returning to.</summary>
  <heading>What we work on</heading>
  <entry note="Led by Marit Oyelaran">
    <title>Audience-driven design</title>
    <para>How do you get from a list of visitors and their tasks to a site's structure? We develop
      modelling methods, and tools that check a navigation model before anything is built.</para>
  </entry>
  <entry note="Led by Ines Calloway">
    <title>Adaptive navigation</title>
    <para>When should a site change its links, and who stays in control? We design rule languages in
      which a designer states which adaptations are allowed.</para>
  </entry>
  <entry note="Led by Tomas Verhulst">
    <title>Knowledge graphs for heritage</title>
    <para>How can collections be searched as one when each has its own vocabulary? We work on
      ontology alignment and record linkage.</para>
  </entry>
  <entry note="Led by Jun Takeda">
    <title>Recommending without tracking</title>
    <para>How little does a recommender need to know? We study algorithms that use only the current
      session and anonymous counts.</para>
  </entry>
</chunk>
