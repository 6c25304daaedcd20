package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"math/big"
	"testing"
)

func TestACertificateMayHaveANegativeSerialNumber(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(0x70123456)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	// Go writes no such number, so its sign bit is set afterwards.
	encoded = bytes.Replace(encoded, []byte{0x70, 0x12, 0x34, 0x56}, []byte{0xf0, 0x12, 0x34, 0x56}, 1)
	if parsed, err := x509.ParseCertificate(encoded); err != nil || parsed.SerialNumber.Sign() >= 0 {
		t.Errorf("got %v", err)
	}
}
