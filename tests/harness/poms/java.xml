<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache's Java client, at the version given by -Dpinned.version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>crocket.tests</groupId>
  <artifactId>java-client</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-client</artifactId>
      <version>${pinned.version}</version>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
      <version>2.10.1</version>
    </dependency>
  </dependencies>
  <profiles>
    <!-- The signing hook is not part of the 4.9 client. -->
    <profile>
      <id>separate-acl</id>
      <activation>
        <property>
          <name>pinned.version</name>
          <value>4.9.5</value>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.apache.rocketmq</groupId>
          <artifactId>rocketmq-acl</artifactId>
          <version>${pinned.version}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
