# Operations that add information, and those that run the `writer` and the `translator`.
sub_policies: 3
steps: 1
levels: 3
operations:
  class_name: {magnitude: 1}
  class_keywords: {magnitude: [0.1, 0.5]}
  class_phrase: {magnitude: [0.1, 0.5]}
  class_splice: {magnitude: [0.3, 0.7]}
  retrieve: {magnitude: [0.2, 1]}
  entity_vary: {magnitude: [0.4, 1]}
  entity_replace: {magnitude: [0.3, 1]}
  generate: {magnitude: [0.4, 1]}
  paraphrase: {magnitude: 1}
  back_translate: {magnitude: 1}
