# Every family of operations, two to a sub-policy. Its policy may need FeatureLoss or FeatureTrainer.
sub_policies: 2
steps: 2
levels: 3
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
  retrieve: {magnitude: [0.2, 1]}
  entity_vary: {magnitude: [0.4, 1]}
  entity_replace: {magnitude: [0.3, 1]}
  tag_replace: {magnitude: [0.1, 0.5]}
  generate: {magnitude: [0.4, 1]}
  paraphrase: {magnitude: 1}
  back_translate: {magnitude: 1}
  embedding_replace: {magnitude: [0.1, 0.3]}
  embedding_insert: {magnitude: 0.2}
  mlm_replace: {magnitude: [0.1, 0.3]}
  mlm_insert: {magnitude: 0.15}
  mixup: {magnitude: [0.3, 0.9]}
  token_cutoff: {magnitude: 0.1}
  feature_cutoff: {magnitude: 0.15}
  span_cutoff: {magnitude: 0.1}
  hidden_mask: {magnitude: 0.15}
  embedding_noise: {magnitude: 0.3}
  adversarial: {magnitude: 0.05}
  label_smooth: {magnitude: 0.2}
  consistency: {magnitude: 1}
