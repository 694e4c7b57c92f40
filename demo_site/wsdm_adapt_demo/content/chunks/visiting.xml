<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <heading>Visit or collaborate</heading>
  <para>We host visiting researchers for one to six months and can offer a desk, the usability
    laboratory and help with a grant application. Our seminar meets on Fridays at eleven, and
    outside speakers are always welcome.</para>
  <para>Doctoral and postdoctoral positions open when a project is funded. An informal letter about
    your research interests is welcome at any time.</para>
</chunk>
