<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Recent journal articles and conference papers.</summary>
  <heading>Selected papers</heading>
  <paper year="2026">
    <title>Wrong is forgiven, moving is not: trust in adaptive menus</title>
    <authors>N. Haddad and I. Calloway</authors>
    <venue>Journal of Navigable Systems</venue>
    <para>In a laboratory experiment, unstable link positions cost more trust than irrelevant
      recommendations did.</para>
  </paper>
  <paper year="2026">
    <title>Session-based recommendation from daily counts</title>
    <authors>J. Takeda and I. Calloway</authors>
    <venue>Symposium on Frugal Personalisation</venue>
    <para>An algorithm that keeps only anonymous totals, evaluated on three library logs.</para>
  </paper>
  <paper year="2025">
    <title>Aligning museum ontologies with a curator in the loop</title>
    <authors>P. Lindqvist and T. Verhulst</authors>
    <venue>Heritage Data Review</venue>
    <para>Asking the expert about the most doubtful matches first halves the work of linking two
      catalogues.</para>
  </paper>
  <paper year="2025">
    <title>Checking a navigation model against its tasks</title>
    <authors>M. Oyelaran and A. Sesay</authors>
    <venue>Workshop on Web Design Methods</venue>
    <para>A static analysis that finds unreachable pages and needlessly long routes.</para>
  </paper>
  <paper year="2024">
    <title>Rules for sites that rearrange themselves</title>
    <authors>I. Calloway, S. Mbeki and M. Oyelaran</authors>
    <venue>Journal of Navigable Systems</venue>
    <para>A language for promotion, demotion and clustering in which every change can be
      undone.</para>
  </paper>
</chunk>
