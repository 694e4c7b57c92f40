<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>How a master's thesis works here, and what others have made of theirs.</summary>
  <heading>Writing your thesis with us</heading>
  <para>A master's thesis is a year of research on a question that nobody has answered yet. You have
    a professor as supervisor and a doctoral candidate as daily adviser, a desk in our student room
    and a meeting every fortnight.</para>
  <facts>
    <fact name="Choose a subject">By 15 May</fact>
    <fact name="Present your plan">November</fact>
    <fact name="Hand in">1 June</fact>
    <fact name="Defend">Late June</fact>
  </facts>
  <para>Start from one of our proposals or bring your own idea. Before you decide, read a past
    thesis and talk to someone who is writing one now: they know which supervisor answers
    email.</para>
</chunk>
