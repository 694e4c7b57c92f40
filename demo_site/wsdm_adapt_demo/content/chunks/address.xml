<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <heading>Finding us</heading>
  <para>We are on the fourth floor of the Lantern Building, at the river end of the campus. Tram 7
    stops at the gate, and the lift beside the library entrance is step-free.</para>
  <facts>
    <fact name="Address">12 Quay Lane, Aldermere</fact>
    <fact name="Secretariat">Room 4.01, mornings</fact>
    <fact name="Email">office@wise.example</fact>
  </facts>
</chunk>
