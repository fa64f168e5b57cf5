# The standard baselines without a search, on the public splits of the citation graphs.
split: public
seeds: 10
parts:
  - datasets: [Cora, CiteSeer, PubMed]
    methods: [gcn, gat, graphsage, appnp, mlp, label-propagation, poisson]
  # GRAND's settings differ by dataset. Its defaults are those for Cora. CiteSeer's dropout rates and PubMed's
  # values are from memory of the authors' scripts, and `epochs` replaces their early stopping.
  - {datasets: Cora, methods: grand}
  - datasets: CiteSeer
    methods: grand
    params: {steps: 2, views: 2, consistency_weight: 0.7, temperature: 0.3, feature_dropout: 0, dropout: 0.2}
  - datasets: PubMed
    methods: grand
    params: {steps: 5, temperature: 0.2, feature_dropout: 0.6, dropout: 0.8, batch_norm: true, lr: 0.2, epochs: 100}
