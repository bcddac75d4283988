# Small files as people write them, with their right results. Invented and model-labelled.
# test_label_cases.py saves `files` beside ner.crf and gives `run` to bash.
- case: GROBID's labels, where I- opens a field
  files: {a.txt: "Tolk I-<author> I-<author>\nM <author> <other>\n. I-<other> I-<other>\nTides I-<title> I-<title>\nturn <title> <other>\n2019 I-<date> I-<date>\n"}
  run: crftag eval a.txt --json
  json: {f1: 0.3333, scheme: grobid}
- case: labels with no prefix, scored as spans
  files: {a.txt: "Mira PERSON PERSON\nTolk PERSON O\nleft O O\nDorvik PLACE PLACE\n"}
  run: crftag eval a.txt --scheme io --json
  json: {f1: 0.5}
- case: labels with no prefix get a hint
  files: {a.txt: "Mira PERSON PERSON\nTolk PERSON O\nleft O O\nthe O O\nport O O\nof O O\nDorvik PLACE PLACE\n"}
  run: crftag eval a.txt
  prints: ["--scheme io"]
- case: a name model of labels with no prefix
  files: {a.txt: "Mira PERSON\nTolk PERSON\nleft O\nthe O\nport O\n"}
  run: for i in 1 2 3 4 5 6; do cat a.txt; echo; done > b.txt; crftag train b.txt -t ner -m m.crf -q; crftag predict -m m.crf a.txt --output-format jsonl
  json: {labels: [PERSON, PERSON, O, O, O], spans: [{type: PERSON, start: 0, end: 2}]}
- case: labels with no prefix, converted
  files: {a.txt: "Mira PERSON\nTolk PERSON\nleft O\n"}
  run: crftag convert a.txt --scheme iob2 -q
  stdout: "Mira B-PERSON\nTolk I-PERSON\nleft O\n"
- case: outside is spelt OTHER
  files: {a.txt: "2 B-QTY\ncups B-UNIT\nof OTHER\nrye B-NAME\nflour I-NAME\n"}
  run: for i in 1 2 3 4 5 6; do cat a.txt; echo; done > b.txt; crftag train b.txt -m m.crf -q; crftag predict -m m.crf a.txt --output-format jsonl
  json: {labels: [B-QTY, B-UNIT, OTHER, B-NAME, I-NAME], spans: [{type: QTY}, {type: UNIT}, {type: NAME, start: 3, end: 5}]}
- case: BIOS labels
  files: {a.txt: "Osk S-PER\njoined O\nBrella B-ORG\nWorks I-ORG\n"}
  run: for i in 1 2 3 4 5 6; do cat a.txt; echo; done > b.txt; crftag train b.txt -t ner -m m.crf -q; crftag predict -m m.crf a.txt --output-format jsonl
  json: {labels: [S-PER, O, B-ORG, I-ORG], spans: [{type: PER}, {type: ORG, start: 2, end: 4}]}
- case: class ids with their names
  files: {a.jsonl: "{\"tokens\": [\"Mira\", \"Tolk\", \"left\"], \"ner_tags\": [1, 2, 0]}\n"}
  run: crftag check a.jsonl --label-names O,B-PER,I-PER --json
  json: {scheme: iob2, labels: {O: 1, B-PER: 1, I-PER: 1}}
- case: class ids without their names
  files: {a.jsonl: "{\"tokens\": [\"Mira\", \"Tolk\", \"left\"], \"ner_tags\": [1, 2, 0]}\n"}
  run: crftag train a.jsonl -t ner -m m.crf
  prints: ["--label-names"]
- case: names under a key of MISC
  files: {a.conllu: "1\tOsk\t_\tPROPN\t_\t_\t2\tnsubj\t_\tname=B-PER\n2\tleft\t_\tVERB\t_\t_\t0\troot\t_\tSpaceAfter=No|name=O\n3\t.\t_\tPUNCT\t_\t_\t2\tpunct\t_\tname=O\n\n"}
  run: crftag check a.conllu --label-column misc:name --json
  json: {labels: {B-PER: 1, O: 2}}
- case: the last column tells of spaces
  files: {a.txt: "Mira B-PER +\nTolk I-PER +\nleft O -\n. O +\n\nOsk B-PER +\nstayed O -\n. O +\n"}
  run: crftag check a.txt --json
  json: {problems: [{kind: label-column}]}
- case: the last column is an inner layer of names
  files: {a.txt: "Mira\tB-PER\tO\nleft\tO\tO\nDorvik\tB-ORG\tB-LOC\nCollege\tI-ORG\tO\n\nOsk\tB-PER\tO\nmet\tO\tO\nIna\tB-PER\tO\n"}
  run: crftag check a.txt --json
  json: {problems: [{kind: label-column}]}
- case: a name template on parts of speech
  run: crftag train $DATA/train.conllu -t ner -m m.crf
  prints: ["--label-column"]
- case: a title above the header, when tagging
  files: {a.tsv: "Names export\t\t\n\t\t\nsentence_id\tword\ttag\n1\tAna\tB-PER\n1\tsings\tO\n2\tBen\tB-PER\n2\truns\tO\n"}
  run: crftag predict -m ner.crf a.tsv | crftag eval --json
  json: {sentences: 2, tokens: 4}
- case: sentence numbers and no header, when tagging
  files: {a.csv: "1,Ana,B-PER\n1,sings,O\n1,well,O\n2,Ben,B-PER\n2,runs,O\n3,Eva,B-PER\n3,naps,O\n"}
  run: crftag predict -m ner.crf a.csv --output-format jsonl | wc -l
  stdout: "3\n"
- case: sentence numbers that start again in each file
  files: {a.csv: "file,sentence_id,word,tag\nx.txt,0,Ana,B-PER\nx.txt,0,sings,O\ny.txt,0,Ben,B-PER\ny.txt,0,runs,O\n"}
  run: crftag check a.csv --json
  json: {sentences: 2}
- case: a mostly empty column of notes
  files: {a.tsv: "word\ttag\tnotes\nAna\tB-PER\t\nsings\tO\tcheck\nwell\tO\t\n"}
  run: crftag check a.tsv --json
  json: {tokens: 3, labels: {B-PER: 1, O: 2}}
- case: cells left empty for outside
  files: {a.tsv: "Ana\tB-PER\nlives\t\nin\t\nLima\tB-LOC\n"}
  run: crftag check a.tsv
  status: 1
  prints: ["a.tsv:2", "empty"]
- case: a type with a space, in a file of spaces
  files: {a.txt: "in -X- _ O\nPort -X- _ B-Place name\nElvan -X- _ I-Place name\n. -X- _ O\n"}
  run: crftag check a.txt
  status: 1
  prints: ["a.txt:2", "B-Place name"]
- case: marked-up sentences, each with its number
  files: {a.txt: "<ENAMEX TYPE=\"PERSON\">Osk</ENAMEX> took the late ferry home.\t1\nThe ferry left <ENAMEX TYPE=\"LOCATION\">Dorvik</ENAMEX> at noon.\t2\nNobody phoned <ENAMEX TYPE=\"PERSON\">Ina</ENAMEX> that day.\t3\n"}
  run: crftag train a.txt -m m.crf
  status: 1
- case: token numbers are column 0 of an imported model
  files: {m: "#mdl#2#2\n#rdr#1/2/0\n9:u:%x[0,1],\n#qrk#2\n1:X,\n1:Y,\n#qrk#2\n3:u:a,\n3:u:b,\n0=0x1p+0\n3=0x1p+0\n", a.txt: "1 a N X\n2 b N Y\n\n1 b N Y\n2 a N X\n"}
  run: crftag import m -m m.crf -q; crftag predict -m m.crf a.txt --output-format labels
  stdout: "X\nY\n\nY\nX\n\n"
- case: token numbers under a CRF++ template
  files: {t: "U0:%x[0,1]\nB\n", a.txt: "1 Ana N B-PER\n2 sings V O\n\n1 call V O\n2 Ben N B-PER\n"}
  run: crftag train a.txt -t t -m m.crf
  prints: ["--word-column 1"]
- case: 2,000 labels with 50 tokens each
  run: python -c "[print(f'w{i % 50}\tL{i % 2000}' + '\n' * (i % 10 == 9)) for i in range(100000)]" > a.txt; crftag check a.txt --json
  json: {tokens: 100000}
