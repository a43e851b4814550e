package kinds

type (
	serverDriver           struct{ driver }
	portAttachmentDriver   struct{ driver }
	volumeAttachmentDriver struct{ driver }
	serverGroupDriver      struct{ driver }
	keyPairDriver          struct{ driver }
	volumeDriver           struct{ driver }
	volumeSnapshotDriver   struct{ driver }
	imageDriver            struct{ driver }
	flavorDriver           struct{ driver }
	volumeTypeDriver       struct{ driver }
)
