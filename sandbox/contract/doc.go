// Package contract holds tests only. Each runs on a simulated node and on a real kubelet, with the
// same expectations.
package contract
