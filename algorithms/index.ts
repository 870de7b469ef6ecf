// The algorithms that the library exports. Code in this repository imports each from its own file.

// Statistics
export { fade, fadingGain } from './fading-mean.ts'
export { Random } from './random.ts'
export { clamp, mean, median, quantile, standardDeviation, sum, variance } from './statistics.ts'
export { expectedAbove, fitTail, levelExceeded, poissonInterval } from './tail.ts'
export { extendTrace, onsetOf, timeToLimit } from './trend.ts'

// Filters and sequential tests
export { advanceCusum } from './cusum.ts'
export { predictRegression, startRegression, updateRegression, updateScalar } from './kalman.ts'
export { shiftLogLikelihoodRatio, sprtBoundaries, sprtVerdict } from './sprt.ts'

// Signals
export { butterworthBandPass, butterworthLowPass, filterInPlace, restingMemory } from './signal/butterworth.ts'
export { DelayFinder } from './signal/delay.ts'
export { findPeaks, upperEnvelope } from './signal/envelope.ts'
export { Welch } from './signal/welch.ts'

// Features and classifiers
export { fitGaussian, fitMixture, likeliest } from './gaussian-mixture.ts'
export { classifyNaiveBayes, trainNaiveBayes } from './naive-bayes.ts'
export { fitSlowFeatures, slowFeatureOf } from './sfa.ts'
export { classifyStm, trainStm } from './stm.ts'
export { classifySvm, trainSvm } from './svm/index.ts'
export { fitScaling, scaleRow } from './vectors.ts'

// Bayesian networks
export { formatBif, parseBif } from './bayes/bif.ts'
export { certainly, likelihoodsOf } from './bayes/evidence.ts'
export { JunctionTree } from './bayes/junction-tree.ts'
export { estimateTables, learnByEm } from './bayes/learning.ts'
export { createNetwork } from './bayes/network.ts'
export { PearlPropagation } from './bayes/pearl.ts'

export { ModelError } from './errors.ts'

// The types that their signatures name
export type { Finding, InferenceEngine, Likelihoods, Posterior } from './bayes/evidence.ts'
export type { CaseRecord, DirichletPrior, EmOptions, EmResult, EmStep } from './bayes/learning.ts'
export type { BayesNetwork, BayesNode, NodeSpec } from './bayes/network.ts'
export type { Gaussian } from './gaussian-mixture.ts'
export type { FrozenRegression, Innovation, KalmanNoise, KalmanRegression, Prediction, ScalarKalman } from './kalman.ts'
export type { NaiveBayesModel } from './naive-bayes.ts'
export type { SlowFeatures } from './sfa.ts'
export type { Sections } from './signal/butterworth.ts'
export type { BatchedModel, Inputs, ModelInput } from './cnn/batched-model.ts'
export type { Session, Tensor } from './cnn/runtime.ts'
export type { Delay, DelaySettings, SignalPair } from './signal/delay.ts'
export type { WelchSettings } from './signal/welch.ts'
export type { SprtBoundaries, SprtVerdict } from './sprt.ts'
export type { StmMachine, StmModel, StmSettings } from './stm.ts'
export type { SvmMachine, SvmModel, SvmSettings } from './svm/index.ts'
export type { Kernel } from './svm/kernel.ts'
export type { Pair, Vote } from './svm/one-against-one.ts'
export type { Tail } from './tail.ts'
export type { Crossing, Trace, TrendNoise } from './trend.ts'
export type { Rows, Scaling } from './vectors.ts'
