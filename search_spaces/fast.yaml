# Operations that need no model, so the policy can be applied without torch.
sub_policies: 3
steps: 1
levels: 3
operations:
  class_name: {magnitude: 1}
  class_splice: {magnitude: [0.3, 0.7]}
  word_delete: {magnitude: [0.1, 0.3]}
  word_swap: {magnitude: [0.1, 0.5]}
  keyboard_typo: {magnitude: [0.1, 0.5]}
  ocr_error: {magnitude: [0.1, 0.5]}
  punctuation_insert: {magnitude: [0.1, 0.3]}
  synonym_replace: {magnitude: [0.1, 0.5]}
  synonym_insert: {magnitude: [0.1, 0.5]}
  lexicon_replace: {magnitude: [0.5, 1]}
  entity_replace: {magnitude: [0.3, 1]}
  tag_replace: {magnitude: [0.1, 0.5]}
