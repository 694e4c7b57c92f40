<?xml version="1.0" encoding="UTF-8"?>
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="html" encoding="UTF-8"/>

  <xsl:template match="chunk">
    <section><xsl:apply-templates select="*[not(self::summary)]"/></section>
  </xsl:template>

  <xsl:template match="heading"><h2><xsl:apply-templates/></h2></xsl:template>
  <xsl:template match="para"><p><xsl:apply-templates/></p></xsl:template>
  <xsl:template match="em"><em><xsl:apply-templates/></em></xsl:template>
  <xsl:template match="list"><ul><xsl:apply-templates/></ul></xsl:template>
  <xsl:template match="item"><li><xsl:apply-templates/></li></xsl:template>
  <xsl:template match="facts"><dl class="facts"><xsl:apply-templates/></dl></xsl:template>

  <xsl:template match="fact">
    <div>
      <dt><xsl:value-of select="@name"/></dt>
      <dd><xsl:apply-templates/></dd>
    </div>
  </xsl:template>
</xsl:stylesheet>
