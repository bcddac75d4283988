# Invented, model-labelled files, a command, and what it must do. See test_text_cases.py.
- case: doccano
  files: {a.jsonl: "{\"id\": 7, \"text\": \"Osk left Port Elvan.\", \"label\": [[0, 3, \"PER\"], [9, 19, \"LOC\"]], \"Comments\": []}\n{\"id\": 8, \"text\": \"Nobody came.\", \"label\": [], \"Comments\": []}\n"}
  run: crftag check a.jsonl --json
  json: {texts: 2, types: {PER: 1, LOC: 1}, problems: []}
- case: doccano with relations
  files: {a.jsonl: "{\"id\": 7, \"text\": \"Osk left Port Elvan.\", \"entities\": [{\"id\": 1, \"label\": \"PER\", \"start_offset\": 0, \"end_offset\": 3}], \"relations\": []}\n"}
  run: crftag check a.jsonl --json
  json: {texts: 1, types: {PER: 1}}
- case: Prodigy, with an answer that was not accepted
  files: {a.jsonl: "{\"text\": \"Osk left.\", \"spans\": [{\"start\": 0, \"end\": 3, \"label\": \"PER\"}], \"answer\": \"accept\"}\n{\"text\": \"Noon came.\", \"spans\": [{\"start\": 0, \"end\": 4, \"label\": \"PER\"}], \"answer\": \"reject\"}\n"}
  run: crftag check a.jsonl --json
  json: {texts: 1, types: {PER: 1}}
- case: spaCy's pairs in one array
  files: {a.json: "[[\"Osk left Port Elvan.\", {\"entities\": [[0, 3, \"PER\"], [9, 19, \"LOC\"]]}],\n [\"Nobody came.\", {\"entities\": []}]]\n"}
  run: crftag check a.json --json
  json: {texts: 2, types: {PER: 1, LOC: 1}}
- case: Label Studio, with a choice beside the spans and a skipped task
  files: {a.json: "[{\"id\": 1, \"data\": {\"text\": \"Osk left Port Elvan.\"}, \"annotations\": [{\"was_cancelled\": false, \"result\": [{\"type\": \"choices\", \"from_name\": \"mood\", \"to_name\": \"text\", \"value\": {\"choices\": [\"calm\"]}}, {\"type\": \"labels\", \"from_name\": \"label\", \"to_name\": \"text\", \"value\": {\"start\": 9, \"end\": 19, \"text\": \"Port Elvan\", \"labels\": [\"Place name\"]}}]}]}, {\"id\": 2, \"data\": {\"text\": \"Ina came.\"}, \"annotations\": [{\"was_cancelled\": true, \"result\": []}]}]\n"}
  run: crftag check a.json --json
  json: {texts: 1, types: {Place name: 1}}
- case: a span whose own text is not at its offsets
  files: {a.jsonl: "{\"text\": \"Osk left Port Elvan.\", \"spans\": [{\"start\": 7, \"end\": 17, \"text\": \"Port Elvan\", \"label\": \"LOC\"}]}\n"}
  run: crftag train a.jsonl -m m.crf
  status: 1
  prints: ["a.jsonl:1", Port Elvan]
- case: a span past the end of its text
  files: {a.jsonl: "{\"text\": \"Osk left.\", \"label\": [[0, 30, \"PER\"]]}\n"}
  run: crftag check a.jsonl
  status: 1
  prints: ["a.jsonl:1", "30"]
- case: texts with ids, tagged for doccano
  files: {a.jsonl: "{\"id\": \"k7\", \"text\": \"Ana lives  in Lima.\\nShe sings.\"}\n"}
  run: crftag predict -m ner.crf a.jsonl --output-format doccano
  json: {id: k7, text: "Ana lives  in Lima.\nShe sings.", label: [[0, 3, PER], [14, 18, LOC]]}
- case: a sentence in each cell
  files: {a.csv: "id,text\n1,Ana lives in Lima.\n2,Ben sings in Paris.\n"}
  run: crftag predict -m ner.crf a.csv
  status: 1
  prints: ["--text-column"]
- case: a column for each type
  files: {a.csv: "id,text\n1,Ana lives in Lima.\n2,\n"}
  run: crftag predict -m ner.crf a.csv --text-column text
  stdout: "id,text,LOC,MISC,ORG,PER\n1,Ana lives in Lima.,Lima,,,Ana\n2,,,,,\n"
