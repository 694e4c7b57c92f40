<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Build systems that learn from their visitors, and test whether they help.</summary>
  <facts>
    <fact name="Lecturer">Ines Calloway</fact>
    <fact name="Level">Master</fact>
    <fact name="Semester">Spring</fact>
    <fact name="Credits">6</fact>
  </facts>
  <heading>What you will learn</heading>
  <para>This course covers websites that change with use: recommending pages, promoting popular
    links and guiding a visitor through a subject. You implement two recommenders, replay recorded
    sessions to compare them, and run a small experiment with your classmates.</para>
  <list>
    <item>User models and web usage mining</item>
    <item>Nearest neighbours, naive Bayes and learning to rank</item>
    <item>Rule languages for adaptive navigation</item>
    <item>Experiments, statistics, privacy and consent</item>
  </list>
  <para>You need basic probability and some experience with Python.</para>
</chunk>
