package kinds

func computeKinds() []kind {
	return []kind{
		serverKind(), portAttachmentKind(), volumeAttachmentKind(), serverGroupKind(), keyPairKind(),
		volumeKind(), volumeSnapshotKind(), imageKind(), flavorKind(), volumeTypeKind(),
	}
}

// anyNameOffered is the Offered of kinds whose plain names need no manifest.
func anyNameOffered(string) bool { return true }
