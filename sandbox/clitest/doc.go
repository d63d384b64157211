// Package clitest runs the commands other than controller against a real cluster.
package clitest
