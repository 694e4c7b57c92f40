<?xml version="1.0" encoding="UTF-8"?>
<graph>
  <node label="Home" url="/" audienceClass="Visitor">
    <connection>
      <chunk label="welcome" xslFile="xslt/prose.xsl"><url>chunks/welcome.xml</url></chunk>
    </connection>
    <connection>
      <chunk label="news" xslFile="xslt/entries.xsl"><url>chunks/news.xml</url></chunk>
    </connection>
    <link>
      <node label="About" url="/about">
        <connection>
          <chunk label="mission" xslFile="xslt/prose.xsl"><url>chunks/mission.xml</url></chunk>
        </connection>
        <connection>
          <chunk label="history" xslFile="xslt/prose.xsl"><url>chunks/history.xml</url></chunk>
        </connection>
        <connection>
          <chunk label="address" xslFile="xslt/prose.xsl"><url>chunks/address.xml</url></chunk>
        </connection>
      </node>
    </link>
    <link>
      <node label="Members" url="/members">
        <connection>
          <chunk label="staff" xslFile="xslt/people.xsl"><url>chunks/staff.xml</url></chunk>
        </connection>
        <connection>
          <chunk label="candidates" xslFile="xslt/people.xsl"><url>chunks/candidates.xml</url></chunk>
        </connection>
        <connection>
          <chunk label="address" xslFile="xslt/prose.xsl"><url>chunks/address.xml</url></chunk>
        </connection>
      </node>
    </link>
    <link>
      <node label="Students" url="/students" audienceClass="Student">
        <connection>
          <chunk label="studying" xslFile="xslt/prose.xsl"><url>chunks/studying.xml</url></chunk>
        </connection>
        <connection>
          <chunk label="advice" xslFile="xslt/prose.xsl"><url>chunks/advice.xml</url></chunk>
        </connection>
        <link>
          <node label="Courses" url="/students/courses">
            <connection>
              <chunk label="curriculum" xslFile="xslt/prose.xsl"><url>chunks/curriculum.xml</url></chunk>
            </connection>
            <link>
              <node label="Web Engineering" url="/students/courses/web-engineering">
                <connection>
                  <chunk label="web-engineering" xslFile="xslt/prose.xsl"><url>chunks/web-engineering.xml</url></chunk>
                </connection>
                <connection>
                  <chunk label="assessment" xslFile="xslt/prose.xsl"><url>chunks/assessment.xml</url></chunk>
                </connection>
              </node>
            </link>
            <link>
              <node label="Semantic Web" url="/students/courses/semantic-web">
                <connection>
                  <chunk label="semantic-web" xslFile="xslt/prose.xsl"><url>chunks/semantic-web.xml</url></chunk>
                </connection>
                <connection>
                  <chunk label="assessment" xslFile="xslt/prose.xsl"><url>chunks/assessment.xml</url></chunk>
                </connection>
              </node>
            </link>
            <link>
              <node label="Adaptive Systems" url="/students/courses/adaptive-systems">
                <connection>
                  <chunk label="adaptive-systems" xslFile="xslt/prose.xsl"><url>chunks/adaptive-systems.xml</url></chunk>
                </connection>
                <connection>
                  <chunk label="assessment" xslFile="xslt/prose.xsl"><url>chunks/assessment.xml</url></chunk>
                </connection>
              </node>
            </link>
          </node>
        </link>
        <link>
          <node label="Theses" url="/students/theses">
            <connection>
              <chunk label="thesis-guide" xslFile="xslt/prose.xsl"><url>chunks/thesis-guide.xml</url></chunk>
            </connection>
            <link>
              <node label="Thesis proposals" url="/students/theses/proposals">
                <connection>
                  <chunk label="proposals" xslFile="xslt/entries.xsl"><url>chunks/proposals.xml</url></chunk>
                </connection>
              </node>
            </link>
            <link>
              <node label="Current thesis students" url="/students/theses/current">
                <connection>
                  <chunk label="current-theses" xslFile="xslt/entries.xsl"><url>chunks/current-theses.xml</url></chunk>
                </connection>
              </node>
            </link>
            <link>
              <node label="Past theses" url="/students/theses/past">
                <connection>
                  <chunk label="past-theses" xslFile="xslt/entries.xsl"><url>chunks/past-theses.xml</url></chunk>
                </connection>
              </node>
            </link>
          </node>
        </link>
        <link>
          <node label="Apprenticeships" url="/students/apprenticeships">
            <connection>
              <chunk label="apprenticeships" xslFile="xslt/entries.xsl"><url>chunks/apprenticeships.xml</url></chunk>
            </connection>
          </node>
        </link>
      </node>
    </link>
    <link>
      <node label="Researchers" url="/researchers" audienceClass="Researcher">
        <connection>
          <chunk label="research" xslFile="xslt/prose.xsl"><url>chunks/research.xml</url></chunk>
        </connection>
        <connection>
          <chunk label="visiting" xslFile="xslt/prose.xsl"><url>chunks/visiting.xml</url></chunk>
        </connection>
        <link>
          <node label="Research topics" url="/researchers/topics">
            <connection>
              <chunk label="topics" xslFile="xslt/entries.xsl"><url>chunks/topics.xml</url></chunk>
            </connection>
          </node>
        </link>
        <link>
          <node label="Projects" url="/researchers/projects">
            <connection>
              <chunk label="projects" xslFile="xslt/entries.xsl"><url>chunks/projects.xml</url></chunk>
            </connection>
          </node>
        </link>
        <link>
          <node label="Publications" url="/researchers/publications">
            <connection>
              <chunk label="publications" xslFile="xslt/papers.xsl"><url>chunks/publications.xml</url></chunk>
            </connection>
          </node>
        </link>
      </node>
    </link>
  </node>
</graph>
