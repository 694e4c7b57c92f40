<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Courses, theses and apprenticeships for bachelor's and master's students.</summary>
  <heading>Studying with us</heading>
  <para>You will learn to design a web system for the people who use it, to build it properly and to
    find out whether it works. Every course has a project with a real client, and every thesis is
    tied to research that is going on in the group.</para>
  <para>Most students meet us in Web Engineering in the third bachelor year, take one or both
    master's courses, and then choose a thesis. An apprenticeship is a good way to try research
    before you commit a year to it.</para>
</chunk>
