<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <heading>A short history</heading>
  <para>The group was founded in 1998 as a database laboratory with two desks and a borrowed server.
    Asked to rebuild the faculty's website, we discovered that modelling the data was the easy half
    and modelling the visitors the hard one. We have worked on the hard half ever since.</para>
  <para>Nineteen doctorates and some two hundred master's degrees later, our alumni work in
    publishing, public services, museums and three companies of their own. The group is part of the
    Department of Computer Science.</para>
</chunk>
