<?xml version="1.0" encoding="UTF-8"?>
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:import href="prose.xsl"/>

  <xsl:template match="paper">
    <div class="paper">
      <span class="year">
        <xsl:if test="not(preceding-sibling::paper/@year = @year)">
          <xsl:value-of select="@year"/>
        </xsl:if>
      </span>
      <div>
        <h3><xsl:value-of select="title"/></h3>
        <p class="note">
          <xsl:value-of select="concat(authors, '. ')"/>
          <cite><xsl:value-of select="venue"/></cite>
        </p>
        <xsl:apply-templates select="para"/>
      </div>
    </div>
  </xsl:template>
</xsl:stylesheet>
