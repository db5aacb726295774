<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent, so that importing this pins no other project's version. -->
  <groupId>dev.muster</groupId>
  <artifactId>muster-bom</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <description>The versions of Muster's libraries.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-spec</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-backend-cuda</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-backend-sim</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-harness</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-standin</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-nccl</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>
</project>
