<?xml version="1.0" encoding="UTF-8"?>
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:import href="prose.xsl"/>

  <xsl:template match="person">
    <div class="person">
      <span class="initials" aria-hidden="true">
        <xsl:value-of select="substring(name, 1, 1)"/>
        <xsl:value-of select="substring(substring-after(name, ' '), 1, 1)"/>
      </span>
      <div>
        <h3><xsl:value-of select="name"/></h3>
        <p class="note"><xsl:value-of select="role"/></p>
        <xsl:apply-templates select="para"/>
        <p class="contact">
          <a href="mailto:{email}"><xsl:value-of select="email"/></a>
          <xsl:value-of select="concat(' · Office&#160;', office)"/>
        </p>
      </div>
    </div>
  </xsl:template>
</xsl:stylesheet>
