<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>Our staff and doctoral candidates, with their contact details.</summary>
  <heading>Staff</heading>
  <person>
    <name>Marit Oyelaran</name>
    <role>Professor, head of the group</role>
    <para>Works on audience-driven design methods and teaches Web Engineering. Her office hour is on
      Tuesday at two.</para>
    <email>marit.oyelaran@wise.example</email>
    <office>4.12</office>
  </person>
  <person>
    <name>Tomas Verhulst</name>
    <role>Professor</role>
    <para>Works on ontologies and linked data for cultural heritage, and teaches Semantic Web. He
      coordinates the master's theses.</para>
    <email>tomas.verhulst@wise.example</email>
    <office>4.14</office>
  </person>
  <person>
    <name>Ines Calloway</name>
    <role>Lecturer</role>
    <para>Works on adaptive navigation and its evaluation. She teaches Adaptive Systems and runs the
      usability laboratory.</para>
    <email>ines.calloway@wise.example</email>
    <office>4.09</office>
  </person>
  <person>
    <name>Jun Takeda</name>
    <role>Postdoctoral researcher</role>
    <para>Builds recommenders that need no personal data. He leads the Wayfinder project and looks
      after apprentices.</para>
    <email>jun.takeda@wise.example</email>
    <office>4.07</office>
  </person>
</chunk>
