<?xml version="1.0" encoding="utf-8"?>
{% set stamp = "%Y-%m-%dT%H:%M:%SZ" %}
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>urn:uuid:{{ feed.id }}</id>
  <title>{{ project }}: regressions and fixes</title>
  <subtitle>{{ status.headline }}</subtitle>
  <author><name>opperf</name></author>
  <link href="index.html"/>
  <updated>{{ feed.updated | when(stamp) }}</updated>
  {% for item in items %}
  <entry>
    <id>urn:opperf:{{ feed.id }}:{{ item.id }}</id>
    <title>{{ item.title }}</title>
    <link href="{{ item.href }}"/>
    <updated>{{ item.updated | when(stamp) }}</updated>
    <content type="text">{{ item.lines | join("\n") }}</content>
  </entry>
  {% endfor %}
</feed>
