<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Who we are, what we stand for and how to find us.</summary>
  <heading>What we stand for</heading>
  <para>A website is usually organised like the institution that owns it. Its visitors neither know
    nor care how that institution is organised. Our mission is to close this gap with engineering
    methods that a small team can afford.</para>
  <list>
    <item><em>Audience first.</em> A design starts from who will visit and what they need.</item>
    <item><em>Evidence over taste.</em> We test navigation with people and publish the failures
      too.</item>
    <item><em>Privacy by default.</em> A site can learn from its traffic without knowing anyone's
      name.</item>
    <item><em>Open results.</em> Our software, data and lecture notes are free to reuse.</item>
  </list>
</chunk>
