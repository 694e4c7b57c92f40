<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Three courses, from building a site to making it learn.</summary>
  <heading>How the courses fit together</heading>
  <para>Web Engineering lays the foundation and is compulsory in the bachelor's programme. Semantic
    Web and Adaptive Systems are master's electives. Each stands on its own, and together they
    prepare you for a thesis with us.</para>
  <para>Every course is worth six credits: two hours of lectures and two hours of laboratory
    exercises a week, for one semester. Slides and lecture notes are handed out in the first week,
    and there is no textbook to buy.</para>
</chunk>
