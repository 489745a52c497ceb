"""The results of pairwise criteria: ratings in the table `arena`, and win rates in `matchups`."""
