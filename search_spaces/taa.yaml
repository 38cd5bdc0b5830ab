# The space of Text AutoAugment (Ren et al. 2021). Its operations add no information, and rarely beat a
# well-trained baseline: it is here for comparison.
sub_policies: 4
steps: 2
levels: 5
operations:
  word_swap: {magnitude: [0.1, 0.5]}
  word_delete: {magnitude: [0.1, 0.5]}
  tfidf_insert: {magnitude: [0.1, 0.5]}
  tfidf_replace: {magnitude: [0.1, 0.5]}
  synonym_replace: {magnitude: [0.1, 0.5]}
