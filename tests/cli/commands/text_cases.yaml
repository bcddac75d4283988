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
- case: a label column that is partly filled is tagged
  files: {a.csv: "sentence,word,tag\n1,Ana,B-PER\n1,sings,O\n2,She,\n2,sings,\n"}
  run: crftag predict -m ner.crf a.csv
  prints: ["2,She,,O\n2,sings,,O\n"]
- case: a repeated header and a document marker gain the new column
  files: {a.csv: "sentence,word,tag\n1,She,O\n1,sings,O\nsentence,word,tag\n,-DOCSTART-,\n2,She,O\n2,sings,O\n"}
  run: crftag predict -m ner.crf a.csv
  prints: ["1,sings,O,O\nsentence,word,tag,predicted\n,-DOCSTART-,,\"\"\n2,She,O,O\n"]
- case: a note's line that looks like the header stays as it is
  files: {a.csv: "sentence,word,tag,note\n1,She,O,\"x\nsentence,word,tag,note\ny\"\n1,sings,O,\n"}
  run: crftag predict -m ner.crf a.csv
  prints: ["x\nsentence,word,tag,note\ny\",O\n"]
- case: a text that was kept from being a formula is read as it was
  files: {a.csv: "id,text\n1,'=Ana sings\n"}
  run: crftag predict -m ner.crf a.csv --text-column text --output-format doccano
  json: {text: "=Ana sings"}
- case: tune warns of a doubtful label column
  files: {a.conll: "Ana\tB-PER\t+\nsings\tO\t-\n\nOsk\tB-PER\t+\nleft\tO\t-\n"}
  run: crftag tune a.conll -t ner --folds 2 --l2 1
  prints: ["the labels mark none", "try --label-column 2"]
- case: gold texts against tokens that are split in another way
  files: &texts_and_tokens
    a.jsonl: "{\"text\": \"🙂 Osk left\\r\\nPort  Elvan.\", \"spans\": [{\"start\": 2, \"end\": 5, \"label\": \"PER\"}, {\"start\": 12, \"end\": 23, \"label\": \"LOC\"}]}\n{\"text\": \"Ina came.\", \"spans\": []}\n"
    a.conll: "🙂\tO\nO\tB-PER\nsk\tE-PER\nleft\tO\n\nPort\tB-LOC\nElvan.\tE-LOC\nIna\tS-PER\ncame.\tO\n"
    b.conll: "🙂\tO\nOsk\tB-PER\nwent\tO\n"
    c.conll: "🙂\tSYM\nOsk\tPROPN\n"
    d.conll: "🙂\tO\nOsk\tB-PER\n"
  run: crftag eval a.jsonl a.conll --json
  json: {sentences: 2, recall: 0.5, f1: 0.4}
- case: gold tokens against texts
  files: *texts_and_tokens
  run: crftag eval a.conll a.jsonl --json
  json: {sentences: 2, precision: 0.5, f1: 0.4}
- case: a token that the text lacks
  files: *texts_and_tokens
  run: crftag eval a.jsonl b.conll
  status: 1
  prints: ['b.conll:3: the token is "went", but a.jsonl:1 has "left']
- case: tokens whose labels mark no spans against texts
  files: *texts_and_tokens
  run: crftag eval a.jsonl c.conll
  status: 1
  prints: [mark none]
- case: tokens that end before the texts
  files: *texts_and_tokens
  run: crftag eval a.jsonl d.conll
  status: 1
  prints: [comes after the end of the other file]
- case: a brat folder as the gold of two models
  files: &brat {a.txt: "Ana sings.", a.ann: "T1\tPER 0 3\tAna\n", b.txt: "No.", b.ann: ""}
  run: crftag compare . ner.crf ner.crf
  prints: [2 texts]
- case: the documents of a brat folder share a line
  files: *brat
  run: crftag check .
  prints: ["a.ann and 1 more: brat standoff"]
- case: a title does not make a brat file a column file
  files: {a.txt: "Ana sings.", a.ann: "Id\tSpan\tText\nT1\tPER 0 3\tAna\n"}
  run: crftag train a.ann -m m.crf
  status: 1
  prints: ["a.ann:1: this is no line of a brat file"]
- case: a compressed name does not hide the format
  files: {a.txt: "Ana sings.\n"}
  run: crftag predict -m ner.crf a.txt --format text -o out.conllu.gz
  prints: [out.conllu.gz is not compressed]
- case: JSON in a file named as a table
  files: {a.jsonl: "{\"text\": \"Ana sings.\"}\n"}
  run: crftag predict -m ner.crf a.jsonl -o out.tsv
  prints: [though its name says TSV]
- case: tokens whose accents were composed are found in the text
  files:
    a.jsonl: "{\"text\": \"Jose\u0301 saw Le\u00f3n\", \"label\": [[0, 5, \"PER\"], [10, 14, \"LOC\"]]}\n"
    a.conll: "Jos\u00e9\tB-PER\nsaw\tO\nLeo\u0301n\tB-LOC\n"
  run: crftag eval a.jsonl a.conll --json
  json: {f1: 1.0}
