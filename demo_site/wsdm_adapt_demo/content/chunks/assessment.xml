<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <heading>Assessment</heading>
  <para>The project counts for 60% of the grade and an oral exam for 40%. You must pass both. If you
    resit the exam in August, your project mark carries over.</para>
</chunk>
