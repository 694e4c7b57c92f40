<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Give data a meaning that other people's software can use.</summary>
  <facts>
    <fact name="Lecturer">Tomas Verhulst</fact>
    <fact name="Level">Master</fact>
    <fact name="Semester">Autumn</fact>
    <fact name="Credits">6</fact>
  </facts>
  <heading>What you will learn</heading>
  <para>This course is about publishing data so that it can be combined with data you have never
    seen. You write an ontology, link it to existing vocabularies and query the resulting knowledge
    graph. The project uses a real museum catalogue, errors included.</para>
  <list>
    <item>RDF, linked data and persistent identifiers</item>
    <item>Ontology design and reasoning with OWL</item>
    <item>Querying knowledge graphs with SPARQL</item>
    <item>Matching records and judging data quality</item>
  </list>
  <para>Some first-order logic helps. We revise what is needed in the second lecture.</para>
</chunk>
