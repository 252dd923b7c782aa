// Package aipppb holds the messages of an AIPP configuration file.
package aipppb
