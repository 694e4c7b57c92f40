<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Funded work with libraries, museums and public services.</summary>
  <heading>Funded projects</heading>
  <entry note="With Aldermere City Library">
    <title>Wayfinder</title>
    <para>Brings adaptive navigation to a catalogue of 400,000 pages. A field experiment compares
      session-based recommenders by the clicks that they save readers. The project funds one
      postdoctoral researcher and one doctoral candidate.</para>
  </entry>
  <entry note="With five regional museums">
    <title>Open Cabinet</title>
    <para>Publishes the partners' collections as one knowledge graph. We contribute the ontology,
      the record linkage and a browser in which a visitor can follow an object from maker to owner
      to museum.</para>
  </entry>
  <entry note="With the regional health service">
    <title>Plain Routes</title>
    <para>Redesigns patient information around tasks and measures the outcome with older readers and
      screen reader users. Its guidelines will be free for any public body to adopt.</para>
  </entry>
</chunk>
