<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache RocketMQ's proxy, at the version given by -Dpinned.version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>crocket.tests</groupId>
  <artifactId>apache-proxy</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-proxy</artifactId>
      <version>${pinned.version}</version>
    </dependency>
  </dependencies>
</project>
