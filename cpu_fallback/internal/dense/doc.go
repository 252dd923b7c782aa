// Package dense is the tuned path of matrix products, convolutions and pools.
//
// All of them work tile by tile, in three stages. A tile of the operand is staged: copied into scratch memory,
// widened and padded. A kernel then sums over a table of taps, which holds the order that the operator
// prescribes. An epilogue adds the bias, rounds and stores.
//
// [Rewrite] gives images the blocked layout [batch, channels/16, spatial..., 16], in which a vector holds 16
// channels of one position, and keeps it for as long as the operators that follow allow. The lanes that only
// fill the last block hold anything at all: no sum reads them.
package dense
