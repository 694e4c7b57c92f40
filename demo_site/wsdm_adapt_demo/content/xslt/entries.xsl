<?xml version="1.0" encoding="UTF-8"?>
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:import href="prose.xsl"/>

  <xsl:template match="entry">
    <div class="entry">
      <h3><xsl:value-of select="title"/></h3>
      <p class="note"><xsl:value-of select="@note"/></p>
      <xsl:apply-templates select="para"/>
    </div>
  </xsl:template>
</xsl:stylesheet>
