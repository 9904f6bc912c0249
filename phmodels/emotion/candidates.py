"""The methods that are compared. Importing this loads no numerical library."""

PAPER, FROZEN, TF_IDF, NAIVE = "ph-clip", "frozen-encoder", "tf-idf", "majority"
CHOSEN_BY = "validation_macro_f1"

CANDIDATES = {
    PAPER: "The contrastive head over a fine-tuned encoder",
    FROZEN: "The same head over the encoder as it was pretrained",
    TF_IDF: "Logistic regression on TF-IDF of words, word pairs and letter sequences",
    NAIVE: "Always the commonest label",
}
