<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Finished master's theses, with what each one found.</summary>
  <heading>From the archive</heading>
  <para>The secretariat lends printed copies. These four make good models for your own
    thesis.</para>
  <entry note="Hanna Dubois, 2025, faculty prize">
    <title>Shortcuts that stay put</title>
    <para>Showed that suggested links in a fixed place on the page were followed twice as often as
      the same links mixed into the menu.</para>
  </entry>
  <entry note="Ravi Engström, 2024">
    <title>One catalogue, three languages</title>
    <para>Aligned the subject headings of three archives through a shared ontology. The result
      became the seed of the Open Cabinet project.</para>
  </entry>
  <entry note="Sofia Mbeki, 2023">
    <title>Undoing an adaptation</title>
    <para>Defined when a promoted link should be withdrawn again, and proved that her rules never
      leave a page unreachable.</para>
  </entry>
  <entry note="Owen Petrakis, 2022">
    <title>Card sorting at a distance</title>
    <para>Compared remote and face-to-face card sorting as ways to design a site's structure, and
      found little to choose between them.</para>
  </entry>
</chunk>
