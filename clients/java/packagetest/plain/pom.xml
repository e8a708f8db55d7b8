<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>app</groupId>
  <artifactId>plain</artifactId>
  <version>1</version>
  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>17</maven.compiler.release>
  </properties>
  <dependencies>
    <dependency>
      <groupId>io.seqd</groupId>
      <artifactId>seqd-client</artifactId>
      <version>0.1.0</version>
    </dependency>
  </dependencies>
  <!-- The test gives the plugins' versions, as those of the client's own build. -->
</project>
