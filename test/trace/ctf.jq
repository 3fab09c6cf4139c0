# Turns a line of `babeltrace2 --clock-seconds --no-delta` into what `show --json` gives.

def hex: explode | reduce .[] as $digit (0; 16 * . + $digit - (if $digit > 57 then 55 else 48 end));

def value:
  if startswith("0x") then .[2:] | hex
  elif startswith("( ") then .[2:] | fromjson
  else fromjson end;

capture("^\\[(?<seconds>[0-9]+)(?<fraction>\\.[0-9]+)\\] (?<event>\\w+): (?<fields>.*)")
| {time: ((.seconds | tonumber | todate | rtrimstr("Z")) + .fraction + "Z"), event}
  + ([.fields | scan("(\\w+) = ((?:\\( )?\"[^\"]*\"|[-\\w]+)") | {(.[0]): (.[1] | value)}] | add)
| del(.container) # of an enumeration
