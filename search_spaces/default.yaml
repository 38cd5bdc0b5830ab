# Each row draws one of the sub-policies. One step each keeps the search cheap: with more, every
# combination of steps has to be encoded too.
sub_policies: 3
steps: 1
# Each magnitude takes this many evenly spaced values from its range.
levels: 3
# Each operation is first tried alone, in this order. One that cannot run on a dataset is left out.
operations:
  class_name: {magnitude: 1}
  class_keywords: {magnitude: [0.1, 0.5]}
  class_phrase: {magnitude: [0.1, 0.5]}
  class_splice: {magnitude: [0.3, 0.7]}
  word_delete: {magnitude: [0.1, 0.3]}
  word_swap: {magnitude: [0.1, 0.5]}
  keyboard_typo: {magnitude: [0.1, 0.5]}
  ocr_error: {magnitude: [0.1, 0.5]}
  punctuation_insert: {magnitude: [0.1, 0.3]}
  synonym_replace: {magnitude: [0.1, 0.5]}
  synonym_insert: {magnitude: [0.1, 0.5]}
  lexicon_replace: {magnitude: [0.5, 1]}
  # These run only on tagged rows.
  entity_vary: {magnitude: [0.4, 1]}
  entity_replace: {magnitude: [0.3, 1]}
  tag_replace: {magnitude: [0.1, 0.5]}
