<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE chunk SYSTEM "../chunk.dtd">
<chunk>
  <summary>We study how people find their way through information, and build web systems that help
    them get there.</summary>
  <heading>Welcome</heading>
  <para>WISE is the Web and Information Systems Engineering group at the University of Aldermere.
    Seven of us work on one stubborn question: why is it so hard to find something on a website when
    you know that it is there?</para>
  <para>We approach it from three sides. We develop design methods that begin with a site's
    audiences, we give its content a meaning that software can use, and we let its navigation learn
    from the people who pass through. What we find goes straight into our teaching.</para>
</chunk>
