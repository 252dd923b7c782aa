package onnx

import (
	"maps"
	"slices"
	"sync"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// ruleFunc builds a node's results. It may give more than the node names, and nil for one that it cannot give.
type ruleFunc func(n *node) []*ir.Value

// rule imports an operator in every opset from since on.
type rule struct {
	since int
	apply ruleFunc
}

// ruleFor returns the zero rule for an operator that has none.
func ruleFor(op operator) rule {
	switch {
	case op.name == "AscendQuant": // Huawei's tools write these two in several domains
		return rule{1, ascendQuant}
	case op.name == "AscendDequant":
		return rule{1, ascendDequant}
	case op.domain == "com.microsoft":
		return rule{1, microsoftRules[op.name]}
	case op.domain != "":
		return rule{}
	case op.name == "SimplifiedLayerNormalization": // onnxruntime puts it in the default domain
		return rule{1, rmsNormalization}
	case retiredRules[op.name] != nil:
		return rule{1, retiredRules[op.name]}
	}
	return standardRules()[op.name]
}

// Operators returns, sorted, the operators that can be imported from the default domain and from com.microsoft.
func Operators() (standard, microsoft []string) {
	return slices.Sorted(maps.Keys(standardRules())), slices.Sorted(maps.Keys(microsoftRules))
}

// standardRules returns the rules of the default domain. The rules for control flow lead back here, which
// the initialiser of a plain variable may not.
func standardRules() map[string]rule {
	standard.once.Do(func() { standard.rules = newStandardRules() })
	return standard.rules
}

var standard struct {
	once  sync.Once
	rules map[string]rule
}

func newStandardRules() map[string]rule {
	return map[string]rule{
		"Abs":                       {1, unary(ops.Abs)},
		"Acos":                      {7, unary(ops.Acos)},
		"Acosh":                     {9, unary(ops.Acosh)},
		"Add":                       {1, binary(ops.Add)},
		"AffineGrid":                {20, affineGrid},
		"And":                       {1, logical(binary(ops.And))},
		"ArgMax":                    {1, argReduce(false)},
		"ArgMin":                    {1, argReduce(true)},
		"Asin":                      {7, unary(ops.Asin)},
		"Asinh":                     {9, unary(ops.Asinh)},
		"Atan":                      {7, unary(ops.Atan)},
		"Atanh":                     {9, unary(ops.Atanh)},
		"Attention":                 {23, standardAttention},
		"AveragePool":               {1, averagePool},
		"BatchNormalization":        {1, batchNormalization},
		"Bernoulli":                 {15, bernoulli},
		"BitCast":                   {26, bitCast},
		"BitShift":                  {11, bitShift},
		"BitwiseAnd":                {18, binary(ops.And)},
		"BitwiseNot":                {18, unary(ops.Not)},
		"BitwiseOr":                 {18, binary(ops.Or)},
		"BitwiseXor":                {18, binary(ops.Xor)},
		"BlackmanWindow":            {17, cosineWindow(0.42, -0.5, 0.08)},
		"Cast":                      {1, cast},
		"CastLike":                  {15, castLike},
		"CausalConvWithState":       {27, causalConvWithState},
		"Ceil":                      {1, unary(ops.Ceil)},
		"Celu":                      {12, withAlpha(ops.Celu, 1)},
		"CenterCropPad":             {18, centerCropPad},
		"Clip":                      {1, clip},
		"Col2Im":                    {18, col2Im},
		"Compress":                  {9, compress},
		"Concat":                    {1, concat},
		"ConcatFromSequence":        {11, concatFromSequence},
		"Constant":                  {1, constant},
		"ConstantOfShape":           {9, constantOfShape},
		"Conv":                      {1, conv},
		"ConvInteger":               {10, convInteger},
		"ConvTranspose":             {1, convTranspose},
		"Cos":                       {7, unary(ops.Cos)},
		"Cosh":                      {9, unary(ops.Cosh)},
		"CumProd":                   {26, cumulate(true)},
		"CumSum":                    {11, cumulate(false)},
		"DeformConv":                {19, deformConv},
		"DepthToSpace":              {1, depthToSpace},
		"DequantizeLinear":          {10, dequantizeLinear},
		"Det":                       {11, unary(ops.Det{})},
		"DFT":                       {17, dft},
		"Div":                       {1, binary(ops.Div)},
		"Dropout":                   {1, dropout},
		"DynamicQuantizeLinear":     {11, dynamicQuantizeLinear},
		"Einsum":                    {12, einsum},
		"Elu":                       {1, withAlpha(ops.Elu, 1)},
		"Equal":                     {1, binary(ops.Equal)},
		"Erf":                       {9, erf},
		"Exp":                       {1, unary(ops.Exp)},
		"Expand":                    {8, expand},
		"EyeLike":                   {9, eyeLike},
		"Flatten":                   {1, flatten},
		"Floor":                     {1, unary(ops.Floor)},
		"Gather":                    {1, gather},
		"GatherElements":            {11, gatherElements},
		"GatherND":                  {11, gatherND},
		"Gelu":                      {20, gelu},
		"Gemm":                      {1, gemm},
		"GlobalAveragePool":         {1, globalPool(ops.ReduceMean)},
		"GlobalLpPool":              {1, globalLpPool},
		"GlobalMaxPool":             {1, globalPool(ops.ReduceMax)},
		"Greater":                   {1, mirrored(ops.Less)},
		"GreaterOrEqual":            {12, mirrored(ops.LessEqual)},
		"GridSample":                {16, gridSample},
		"GroupNormalization":        {18, groupNormalization},
		"GRU":                       {1, recurrent(ops.GRU, "Sigmoid", "Tanh")},
		"HammingWindow":             {17, cosineWindow(25.0/46, -21.0/46)},
		"HannWindow":                {17, cosineWindow(0.5, -0.5)},
		"Hardmax":                   {1, lanewise(hardmax)},
		"HardSigmoid":               {1, hardSigmoid},
		"HardSwish":                 {14, activation(ops.HardSwish)},
		"Identity":                  {1, identity},
		"If":                        {1, ifThenElse},
		"InstanceNormalization":     {1, instanceNormalization},
		"IsInf":                     {10, isInf},
		"IsNaN":                     {9, isNaN},
		"LayerNormalization":        {1, layerNormalization}, // onnxruntime writes it before opset 17 too
		"LeakyRelu":                 {1, withAlpha(ops.LeakyRelu, 0.01)},
		"Less":                      {1, binary(ops.Less)},
		"LessOrEqual":               {12, binary(ops.LessEqual)},
		"LinearAttention":           {27, linearAttention},
		"Log":                       {1, unary(ops.Log)},
		"LogSoftmax":                {1, lanewise(logSoftmax)},
		"Loop":                      {1, loop},
		"LpNormalization":           {1, lpNormalization},
		"LpPool":                    {1, lpPool},
		"LRN":                       {1, lrn},
		"LSTM":                      {1, recurrent(ops.LSTM, "Sigmoid", "Tanh", "Tanh")},
		"MatMul":                    {1, matMul},
		"MatMulInteger":             {10, matMulInteger},
		"Max":                       {1, extremum(ops.Max)},
		"MaxPool":                   {1, maxPool},
		"MaxRoiPool":                {1, maxRoiPool},
		"MaxUnpool":                 {9, maxUnpool},
		"Mean":                      {1, mean},
		"MeanVarianceNormalization": {9, meanVarianceNormalization},
		"MelWeightMatrix":           {17, melWeightMatrix},
		"Min":                       {1, extremum(ops.Min)},
		"Mish":                      {18, activation(ops.Mish)},
		"Mod":                       {10, mod},
		"Mul":                       {1, binary(ops.Mul)},
		"Multinomial":               {7, multinomial},
		"Neg":                       {1, unary(ops.Neg)},
		"NegativeLogLikelihoodLoss": {12, negativeLogLikelihoodLoss},
		"NonMaxSuppression":         {10, nonMaxSuppression},
		"NonZero":                   {9, unary(ops.NonZero{})},
		"Not":                       {1, logical(unary(ops.Not))},
		"OneHot":                    {9, oneHot},
		"Optional":                  {15, optional},
		"OptionalGetElement":        {15, optionalGetElement},
		"OptionalHasElement":        {15, optionalHasElement},
		"Or":                        {1, logical(binary(ops.Or))},
		"Pad":                       {1, pad},
		"Pow":                       {1, pow},
		"PRelu":                     {1, pRelu},
		"QLinearConv":               {10, qLinearConv},
		"QLinearMatMul":             {10, qLinearMatMul},
		"QuantizeLinear":            {10, quantizeLinear},
		"RandomNormal":              {1, random(true, false)},
		"RandomNormalLike":          {1, random(true, true)},
		"RandomUniform":             {1, random(false, false)},
		"RandomUniformLike":         {1, random(false, true)},
		"Range":                     {11, rangeOf},
		"Reciprocal":                {1, unary(ops.Reciprocal)},
		"ReduceL1":                  {1, reduction(18, reduceL1)},
		"ReduceL2":                  {1, reduction(18, reduceL2)},
		"ReduceLogSum":              {1, reduction(18, reduceLogSum)},
		"ReduceLogSumExp":           {1, reduction(18, reduceLogSumExp)},
		"ReduceMax":                 {1, plainReduction(18, ops.ReduceMax)},
		"ReduceMean":                {1, plainReduction(18, ops.ReduceMean)},
		"ReduceMin":                 {1, plainReduction(18, ops.ReduceMin)},
		"ReduceProd":                {1, plainReduction(18, ops.ReduceProd)},
		"ReduceSum":                 {1, plainReduction(13, ops.ReduceSum)},
		"ReduceSumSquare":           {1, reduction(18, reduceSumSquare)},
		"RegexFullMatch":            {20, regexFullMatch},
		"Relu":                      {1, unary(ops.Relu)},
		"Reshape":                   {1, reshape},
		"Resize":                    {10, resize},
		"ReverseSequence":           {10, reverseSequence},
		"RMSNormalization":          {23, rmsNormalization},
		"RNN":                       {1, recurrent(ops.RNN, "Tanh")},
		"RoiAlign":                  {10, roiAlign},
		"RotaryEmbedding":           {23, rotaryEmbedding},
		"Round":                     {11, unary(ops.Round)},
		"Scan":                      {8, scan},
		"Scatter":                   {9, scatterElements},
		"ScatterElements":           {11, scatterElements},
		"ScatterND":                 {11, scatterND},
		"Selu":                      {1, selu},
		"SequenceAt":                {11, sequenceAt},
		"SequenceConstruct":         {11, sequenceConstruct},
		"SequenceEmpty":             {11, sequenceEmpty},
		"SequenceErase":             {11, sequenceErase},
		"SequenceInsert":            {11, sequenceInsert},
		"SequenceLength":            {11, sequenceLength},
		"SequenceMap":               {17, sequenceMap},
		"Shape":                     {1, shape},
		"Shrink":                    {9, shrink},
		"Sigmoid":                   {1, unary(ops.Sigmoid)},
		"Sign":                      {9, unary(ops.Sign)},
		"Sin":                       {7, unary(ops.Sin)},
		"Sinh":                      {9, unary(ops.Sinh)},
		"Size":                      {1, size},
		"Slice":                     {1, slice},
		"Softmax":                   {1, lanewise(softmax)},
		"SoftmaxCrossEntropyLoss":   {12, softmaxCrossEntropyLoss},
		"Softplus":                  {1, unary(ops.Softplus)},
		"Softsign":                  {1, activation(ops.Softsign)},
		"SpaceToDepth":              {1, spaceToDepth},
		"Split":                     {1, split},
		"SplitToSequence":           {11, splitToSequence},
		"Sqrt":                      {1, unary(ops.Sqrt)},
		"Squeeze":                   {1, squeeze},
		"STFT":                      {17, stft},
		"StringConcat":              {20, binary(ops.StringConcat{})},
		"StringNormalizer":          {10, stringNormalizer},
		"StringSplit":               {20, stringSplit},
		"Sub":                       {1, binary(ops.Sub)},
		"Sum":                       {1, sum},
		"Swish":                     {24, withAlpha(ops.Swish, 1)},
		"Tan":                       {7, unary(ops.Tan)},
		"Tanh":                      {1, unary(ops.Tanh)},
		"TensorScatter":             {24, tensorScatter},
		"TfIdfVectorizer":           {9, tfIdfVectorizer},
		"ThresholdedRelu":           {1, thresholdedRelu}, // experimental before opset 10
		"Tile":                      {1, tile},
		"TopK":                      {1, topK},
		"Transpose":                 {1, transpose},
		"Trilu":                     {14, trilu},
		"Unique":                    {11, unique},
		"Unsqueeze":                 {1, unsqueeze},
		"Upsample":                  {1, upsample},
		"Where":                     {9, where},
		"Xor":                       {1, logical(binary(ops.Xor))},
	}
}
