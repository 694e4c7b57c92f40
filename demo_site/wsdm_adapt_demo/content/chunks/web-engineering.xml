<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Design and build a web application, starting from its audiences.</summary>
  <facts>
    <fact name="Lecturer">Marit Oyelaran</fact>
    <fact name="Level">Bachelor, year 3</fact>
    <fact name="Semester">Autumn</fact>
    <fact name="Credits">6</fact>
  </facts>
  <heading>What you will learn</heading>
  <para>This course follows a web application from mission statement to deployment. You classify its
    audiences, model their tasks, derive a navigation model and only then write code. Teams of four
    build a site for a local association.</para>
  <list>
    <item>HTTP, caching and the architecture of the web</item>
    <item>Audience modelling, task analysis and navigation design</item>
    <item>Templates, XML and transformations with XSLT</item>
    <item>Accessibility, security and testing</item>
  </list>
  <para>You should be able to program and have passed a first course on databases.</para>
</chunk>
