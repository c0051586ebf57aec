<?xml version="1.0" encoding="utf-8"?>
{% set stamp = "%Y-%m-%dT%H:%M:%SZ" %}
{% set alarms = (groups.open + groups.broken + groups.fixed) | sort(attribute="judged_at", reverse=true) %}
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>urn:opperf:{{ project | urlencode }}:regressions</id>
  <title>{{ project }}: confirmed regressions</title>
  <author><name>opperf</name></author>
  <link href="index.html"/>
  <updated>{{ (alarms[0].judged_at if alarms else published) | when(stamp) }}</updated>
  {% for _, same in (alarms | groupby("judged_at") | reverse | list)[:50] %}
  {% set group, rows = same[0], same | sum(attribute="rows", start=[]) %}
  <entry>
    <id>urn:opperf:{{ group.base.hash }}:{{ group.head.hash }}:{{ group.judged_at | int }}</id>
    <title>{{ group.head.name }}: {{ rows[0].title }}{% if rows | length > 1 %}, and {{ rows | length - 1 }} more{% endif %}</title>
    <link href="changes.html#{{ group.head.hash[:8] }}"/>
    <updated>{{ group.judged_at | when(stamp) }}</updated>
    <content type="text">Against {{ group.base.name }}: {{ group.head.subject }}
{% for row in rows[:30] %}
{{ row.title }} ({{ row.detail }}). {{ row.remark }}
{% endfor %}
    </content>
  </entry>
  {% endfor %}
</feed>
