<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <heading>Getting help</heading>
  <para>The teaching assistants hold an open hour every Thursday at noon in room 4.02. Bring your
    laptop and your half-working code. For enrolment, exemptions and exam dates, ask the faculty's
    study adviser.</para>
  <para>Exchange students are welcome. All lectures are in English, and we can move an exam if your
    home university's semester begins early.</para>
</chunk>
