<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Spend a summer or a semester working inside a research project.</summary>
  <heading>Learn research by doing it</heading>
  <para>An apprentice joins one of our projects for eight weeks in summer, or for a day a week
    during a semester. You get a mentor, a task that matters and six credits. Bachelor's students
    may apply after their second year.</para>
  <entry note="Spring semester">
    <title>Usability laboratory assistant</title>
    <para>Recruit participants, run sessions and help to analyse where they get lost.</para>
  </entry>
  <entry note="Summer">
    <title>Developer on Wayfinder</title>
    <para>Write and test Python that runs on every page view of the city library's site.</para>
  </entry>
  <entry note="Summer, on location">
    <title>Data curator at the Maritime Museum</title>
    <para>Clean and link catalogue records beside the curators who wrote them.</para>
  </entry>
  <para>To apply, send Jun Takeda your transcript and something that you have built.</para>
</chunk>
